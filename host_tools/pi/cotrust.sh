#!/bin/sh
# /usr/local/bin/cotrust: the current release, as the user who alone can read the recordings.
[ "$(id -un)" = cotrust ] || exec sudo -u cotrust /usr/local/bin/cotrust "$@"
if [ ! -r . ]; then
    [ ! -t 2 ] || echo "This folder is private, so paths start at /var/lib/cotrust." >&2
    cd /var/lib/cotrust || exit
fi
export COTRUST_SITE=/etc/cotrust/site.toml
exec /opt/cotrust/current/bin/cotrust "$@"
