#!/usr/bin/env bash
# Runs a script in a virtual machine that exports a folder to itself over NFS and mounts it twice. Each mount has a page
# cache of its own, as each node of a cluster has.
#
#   nfs_guest.sh MOUNT_OPTIONS SCRIPT
#
# The guest sees this machine's files read-only, and the current folder, where SCRIPT starts, writable. It has no
# network device. In it, `on a COMMAND...` and `on b COMMAND...` run a command in the one mount or the other.
set -euo pipefail
options=$1
script=$2
export PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin

if (($$ == 1)); then
  trap 'sync; echo o >/proc/sysrq-trigger; sleep 60' EXIT
  cd /run/work
  exec >guest.log 2>&1
  mkdir -p /run/{bin,export,a,b} /dev/shm
  for folder in /run/export /dev/shm /var/tmp /var/lib/nfs; do mount -t tmpfs tmpfs "$folder"; done
  export TMPDIR=/var/tmp HOME=/var/tmp
  busybox hostname localhost
  busybox ip link set lo up
  modprobe -a nfsd nfsv3 nfsv4
  mount -t nfsd nfsd /proc/fs/nfsd
  mkdir /var/lib/nfs/v4recovery
  touch /var/lib/nfs/{etab,rmtab}
  rpcbind
  exportfs -o rw,fsid=0,no_root_squash,no_subtree_check 127.0.0.1:/run/export
  rpc.mountd
  rpc.nfsd --grace-time 10 --lease-time 30 4
  [[ $options == *vers=3* ]] && exported=/run/export || exported=/
  for host in a b; do
    mount -t nfs -o "nosharecache,$options" "127.0.0.1:$exported" "/run/$host"
    cat /proc/sys/kernel/random/uuid >"/run/$host.id"
  done
  cat >/run/bin/on <<'END'
#!/bin/sh
exec unshare --mount sh -ec 'mount --bind /run/$0.id /proc/sys/kernel/random/boot_id; cd /run/$0; exec "$@"' "$@"
END
  chmod +x /run/bin/on
  bash -ex "$script"
  touch passed
  exit
fi

kernel=$(printf '%s\n' /boot/vmlinuz-* | sort -V | tail -1)
mkdir -p initrd/{modules,host}
cp "$(type -P busybox)" initrd/
mapfile -t modules < <(modprobe --set-version "${kernel#*vmlinuz-}" --show-depends -a virtio_pci 9pnet_virtio 9p |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
cp "${modules[@]}" initrd/modules/
cat >initrd/init <<END
#!/busybox sh
for module in ${modules[*]##*/}; do /busybox insmod /modules/\$module; done
/busybox mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sysfs /host/sys
/busybox mount -t devtmpfs devtmpfs /host/dev
/busybox mount -t tmpfs tmpfs /host/run
/busybox mkdir /host/run/work
/busybox mount -t 9p -o trans=virtio,msize=512000 work /host/run/work
exec /busybox switch_root /host '$(realpath "$0")' '$options' '$script'
END
chmod +x initrd/init
(cd initrd && find . | busybox cpio -o -H newc) >initrd.cpio

qemu-system-x86_64 -cpu max -smp 2 -m 2G -nographic -nic none -no-reboot -kernel "$kernel" -initrd initrd.cpio \
  -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
  -virtfs local,path=.,mount_tag=work,security_model=none </dev/null
[[ -e passed ]]
