#!/usr/bin/env bash
# Installs or upgrades cotrust on Raspberry Pis, over ssh. Only this machine needs the internet.
set -euo pipefail
cd "$(dirname "$0")"

usage="usage: ./deploy.sh HOST...   (each as you name it to ssh; COTRUST_SSH replaces the ssh command)"
fail() {
    echo "deploy.sh: $*" >&2
    exit 1
}
[ $# -gt 0 ] || fail "no host is named; $usage"
for host; do
    case $host in
    -h | --help) echo "$usage" && exit ;;
    -*) fail "$host is no host; $usage" ;;
    esac
done

work=$(mktemp -d /tmp/cotrust.XXXXXX)
trap 'rm -rf "$work"' EXIT
read -r -a ssh <<<"${COTRUST_SSH:-ssh}"
# One connection a host, so that a password is asked for once.
ssh+=(-o ControlMaster=auto -o "ControlPath=$work/%C" -o ControlPersist=120 -o ConnectTimeout=20)

# uv can resolve and unpack packages for another machine, so the Pi needs no pip and no network.
if ! uv=$(command -v uv); then
    uv=build/uv/bin/uv
    [ -x $uv ] || { "${PYTHON:-python3}" -m venv build/uv && build/uv/bin/pip install --quiet uv; } ||
        fail "cannot install uv; install python3-venv, and check this machine's network"
fi
"$uv" build --quiet --wheel --out-dir "$work" .
wheel=$(echo "$work"/*.whl)

deploy() {
    local host=$1 facts machine python glibc numpy there
    facts=$("${ssh[@]}" -T -- "$host" python3 - <host_tools/pi/facts.py | tail -n 1) ||
        fail "$host: cannot run python3 there; make \`ssh $host python3 -V\` work first"
    read -r machine python glibc numpy <<<"$facts"
    [[ $machine =~ ^(aarch64|x86_64)$ && $python =~ ^3\.(1[1-9]|[2-9][0-9])$ ]] ||
        fail "$host is $machine with Python $python; install 64-bit Raspberry Pi OS, Bookworm or Trixie"

    local release=$work/$machine-$python-$glibc-$numpy
    if [ ! -d "$release" ]; then
        echo "Packing for $machine and Python $python."
        # picamera2 comes from apt, and works only with the numpy that it was built for.
        "$uv" pip install --quiet --link-mode copy --only-binary :all: --target "$release.new/packages" \
            --python-version "$python" --python-platform "$machine-manylinux_$glibc" \
            "cotrust[camera,flash] @ file://$wheel" "numpy${numpy:+==$numpy}" ||
            fail "$host: cannot fetch its packages; see above, and check this machine's network"
        rm -rf "$release.new/packages/bin"
        mv "$release.new" "$release"
    fi

    echo "Copying to $host."
    # shellcheck disable=SC2016
    there=$(tar -C "$release" -cf - packages | gzip -1 |
        "${ssh[@]}" -T -- "$host" 'd=$(mktemp -d /var/tmp/cotrust.XXXXXX) && { tar -C "$d" -xzf - && echo "$d" || ! rm -rf "$d"; }' |
        tail -n 1) || fail "$host: the copy failed, and nothing was changed; check its disk, and run this again"
    # At a terminal, sudo can ask for its password.
    "${ssh[@]}" "$([ -t 0 ] && echo -t || echo -T)" -- "$host" \
        "sudo bash $there/packages/host_tools/pi/install.sh; done=\$?; rm -rf $there; exit \$done"
    echo "To open that link from here: ssh -L 8750:127.0.0.1:8750 $host"
}

failed=()
for host; do
    # In a shell of its own, where a failure stops this host and not the others.
    set +e
    (
        set -e
        deploy "$host"
    )
    status=$?
    set -e
    [ $status = 0 ] || failed+=("$host")
    "${ssh[@]}" -O exit -- "$host" 2>/dev/null || true
done
[ ${#failed[@]} = 0 ] || fail "not deployed: ${failed[*]}; the cause of each is above"
