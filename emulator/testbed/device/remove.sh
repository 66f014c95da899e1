#!/bin/sh
# Removes the agent with its service, keys and user. Runs as root on the device.
set -eu
exec </dev/null
PATH=$PATH:/usr/sbin:/sbin
unit=/etc/systemd/system/gossip-emu.service

if [ -e $unit ]; then
    systemctl stop gossip-emu.service
    systemctl disable --quiet gossip-emu.service
    rm $unit
    systemctl daemon-reload
fi
rm -rf /opt/gossip-emu /etc/gossip-emu
if id gossip-emu >/dev/null 2>&1; then
    userdel gossip-emu
fi
