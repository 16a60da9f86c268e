#!/bin/sh
# /usr/local/bin/cotrust: the current release, as the user who alone can read the recordings.
[ "$(id -un)" = cotrust ] || exec sudo -u cotrust /usr/local/bin/cotrust "$@"
[ -r . ] || cd /var/lib/cotrust || exit
export COTRUST_SITE=/etc/cotrust/site.toml
exec /opt/cotrust/current/bin/cotrust "$@"
