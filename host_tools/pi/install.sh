#!/usr/bin/env bash
# Runs on the Pi, as root, from among the packages that deploy.sh has copied there.
# It never changes the state folder's content, nor a site file that exists.
set -euo pipefail
umask 022
# If the connection drops, it still ends on a release that works.
trap '' HUP PIPE INT
packages=$(realpath "$(dirname "$0")/../..")
home=/opt/cotrust site=/etc/cotrust/site.toml state=/var/lib/cotrust
cd /

say() { echo "$*" || true; }
fail() {
    say "$(hostname): $*" >&2
    exit 1
}
link() { ln -sfn "$1" "$2.new" && mv -T "$2.new" "$2"; }
put() { install -D -m "$1" "$2" "$3.new" && mv -T "$3.new" "$3"; }
site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# The guard is for bench and demo, whose helper process imports this file.
launcher() { printf '#!%s -I\nfrom host_tools.cli import main\nif __name__ == "__main__":\n    raise SystemExit(main())\n' "$1"; }

unpack() {
    python3 -m venv --without-pip --system-site-packages "$1" &&
        cp -r "$packages/." "$(site_packages "$1")" &&
        launcher "$1/bin/python" >"$1/bin/cotrust" &&
        chmod -R u=rwX,go=rX "$1" && chmod 755 "$1/bin/cotrust" &&
        { "$1/bin/python" -m compileall -qq -j 0 "$1/lib" || true; }
}

golden() {
    for kind in trust detector beats; do
        "$1/bin/cotrust" info "$(site_packages "$1")/edge/models/$kind" >/dev/null || return
    done
}

# Everything outside a release comes from the one in use, so that going back undoes all of it.
switch() {
    local ours
    ours=$(site_packages "$1")/host_tools/pi
    put 644 "$ours/cotrust.service" /etc/systemd/system/cotrust.service &&
        put 644 "$ours/99-cotrust.rules" /etc/udev/rules.d/99-cotrust.rules &&
        put 755 "$ours/cotrust.sh" /usr/local/bin/cotrust &&
        sync && link "$1" $home/current && sync || return
    udevadm control --reload && udevadm trigger --settle --subsystem-match=tty
    if [ ! -e $site ]; then
        "$1/bin/cotrust" init --config $site --state $state && chmod 755 "${site%/*}" && chmod 644 $site || return
    fi
    systemctl daemon-reload && systemctl enable --quiet cotrust && systemctl restart cotrust &&
        /usr/local/bin/cotrust doctor --service
}

mkdir -p $home/releases
exec 9>$home/lock
flock --nonblock 9 || fail "another deployment is running; wait for it"

id cotrust >/dev/null 2>&1 || useradd --system --user-group --home-dir $state --shell /usr/sbin/nologin cotrust
for group in dialout video i2c; do
    if getent group $group >/dev/null; then usermod --append --groups $group cotrust; fi
done
[ -d $state ] || install -d -m 700 -o cotrust -g cotrust $state
# Whoever deploys may run the command, and with it pull and push, without a password.
if [ "${SUDO_UID:-0}" != 0 ]; then
    echo "#$SUDO_UID ALL=(cotrust) NOPASSWD: /usr/local/bin/cotrust" >$home/sudoers
    visudo --quiet --check --file $home/sudoers && put 440 $home/sudoers "/etc/sudoers.d/cotrust-$SUDO_UID"
fi

before=$(readlink $home/current || true)
version=$(sed -n 's/^RELEASE = "\(.*\)"/\1/p' "$packages/edge/__init__.py")
release=$(mktemp -d "$home/releases/$version-XXXXXX")
if ! unpack "$release" || ! golden "$release"; then
    rm -rf "$release"
    fail "release $version fails its checks, and nothing was changed; see above"
fi

if ! switch "$release" 9>&-; then
    journalctl --unit cotrust --lines 8 --no-pager --output cat >&2 || true
    [ -n "$before" ] || fail "the service does not start; see above, correct $site, and deploy again"
    switch "$before" 9>&- || fail "neither this release nor the one before starts; see above, and check $site"
    rm -rf "$release"
    fail "release $version is not healthy, so the one before is running again; see above"
fi
for old in "$home"/releases/*; do
    [ "$old" = "$release" ] || [ "$old" = "$before" ] || rm -rf "$old"
done

say "cotrust $version is running on $(hostname). Its settings are in $site; cotrust doctor there checks the devices."
/usr/local/bin/cotrust dashboard
