# Runs /blindrun/.command in the cgroup that prepare.sh made. Its log goes to stdout, and reports
# go to stderr. The command is root and could undo all this: the host has the last word.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
group=/sys/fs/cgroup/blindrun

# Sets $value to the number after the word $2 in the cgroup's file $1.
look_up() {
    while read -r word value; do
        [ "$word" != "$2" ] || return 0
    done <"$group/$1"
    value=0
}

report() {
    peak=0 memory=false processes=false output=false
    [ ! -e $group/memory.peak ] || read -r peak <$group/memory.peak
    look_up memory.events oom_kill
    [ "$value" = 0 ] || memory=true
    look_up pids.events max
    [ "$value" = 0 ] || processes=true
    case " $(stat -f -c '%f %d' /blindrun/output) " in *" 0 "*) output=true ;; esac
    look_up memory.stat shmem
    echo "{$1 \"peak_memory\": $peak, \"files_in_memory\": $value, \"output_full\": $output," \
        "\"out_of_memory\": $memory, \"out_of_processes\": $processes}" >&2
}

while sleep 1; do
    report
    [ $output = false ] || echo 1 >$group/cgroup.kill
done >/dev/null &
watcher=$!

# Any of its own processes can fill the memory, so the group is joined before the command starts.
(echo 0 >$group/cgroup.procs && echo 0 >/proc/self/oom_score_adj && exec sh /blindrun/.command) \
    </dev/null 2>&1
status=$?

echo 1 >$group/cgroup.kill
while look_up cgroup.events populated && [ "$value" != 0 ]; do sleep 0.05; done
kill -- $watcher $(cat /proc/$watcher/task/*/children 2>/dev/null) 2>/dev/null
sync
report "\"final\": true, \"exit_code\": $status,"
