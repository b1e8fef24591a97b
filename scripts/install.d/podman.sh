#!/usr/bin/env bash
# Rootless Podman for the tests: an unprivileged user (root makes one; anyone else is one), a
# `podman` with a store of its own, and an image made from this computer's programs.
set -euo pipefail

image=localhost/fullsend-test:1
programs=(/bin/bash /usr/bin/git)

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
as_user() { if ((EUID == 0)); then runuser -u "$user" -- "$@"; else "$@"; fi; }

packages=(podman uidmap runc busybox-static git)
if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${packages[@]}"
fi

if ((EUID == 0)); then
    user=fullsend-test
    id "$user" &>/dev/null || useradd --create-home "$user"
else
    user=$(id -un)
fi
home=$(getent passwd "$user" | cut -d: -f6)/.cache/fullsend-test-podman
cd /

write() { as_user tee "$home/$1" >/dev/null; }
as_user mkdir -p "$home/bin" "$home/.config/containers"
# crun fails on a hybrid of both versions of control groups.
write .config/containers/containers.conf <<'END'
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
END
write .config/containers/storage.conf <<'END'
[storage]
driver = "overlay"
END
# Tests give each program a home folder of its own, in which Podman would find no image.
write bin/podman <<END
#!/bin/sh
run=/tmp/fullsend-test-podman-$(id -u "$user")
[ -d "\$run" ] || mkdir -p -m 700 "\$run"
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME TMPDIR
HOME='$home' XDG_RUNTIME_DIR=\$run exec /usr/bin/podman "\$@"
END
chmod +x "$home/bin/podman"

if ! as_user "$home/bin/podman" image exists "$image"; then
    root=$(mktemp -d)
    trap 'rm -rf "$root"' EXIT
    chmod 755 "$root"
    mkdir -p "$root"/{bin,etc,tmp}
    cp /bin/busybox "$root/bin/"
    for applet in $(/bin/busybox --list); do
        [[ -e $root/bin/$applet ]] || ln -s busybox "$root/bin/$applet"
    done
    for program in "${programs[@]}"; do
        ldd "$program" | grep -o '/[^ ]*' | xargs cp --dereference --parents -t "$root" "$program"
    done
    tar -C "$root" --owner=0 --group=0 -c . |
        as_user "$home/bin/podman" import --quiet --change 'ENV PATH=/usr/bin:/bin' - "$image"
fi
