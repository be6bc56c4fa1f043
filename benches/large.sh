#!/usr/bin/env bash
# Usage: benches/large.sh FOLDER STEPS CAP_BYTES [OPERATION...]
# Runs each operation of benches/large.rs in a memory cgroup, whose cap counts the page cache too. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$1 steps=$2 cap=$3
shift 3
[ $# != 0 ] || set -- import query copy merge compact index

program=${PROGRAM:-$(cargo bench --bench large --features import --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))/\1/p')}
if [ -d /sys/fs/cgroup/memory ]; then
    group=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)/episodb-$$ limit=memory.limit_in_bytes
else
    group=/sys/fs/cgroup/episodb-$$ limit=memory.max
fi
mkdir "$group"
trap 'rmdir "$group"' EXIT
echo "$cap" >"$group/$limit"

mkdir -p "$folder"
[ -f "$folder/episodes.jsonl" ] || "$program" generate "$folder" "$steps"
for operation; do
    # Each begins with none of the files in the page cache.
    sync
    for file in "$folder"/*; do dd if="$file" iflag=nocache count=0 status=none; done
    (echo "$BASHPID" >"$group/cgroup.procs" && exec "$program" "$operation" "$folder")
done
