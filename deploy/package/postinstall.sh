#!/bin/sh
# Makes the unit's account. It starts and restarts nothing: an upgrade has steps of its own, in the changelog.
set -e
getent passwd ebb >/dev/null || useradd --system --user-group --home-dir /var/lib/ebb --no-create-home --shell /usr/sbin/nologin ebb
if [ -d /run/systemd/system ]; then systemctl daemon-reload || true; fi
