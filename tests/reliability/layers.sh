# shellcheck shell=sh
# Runs in a container, and prints all that confines it, in a form that is the same on every run.
# HOST_NAMESPACES names the namespaces of the runtime's caller.
echo "pid $$ in $PWD"
grep -E '^(Umask|Uid|Gid|Groups|SigBlk|SigIgn|Cap|NoNewPrivs|Seccomp)' /proc/self/status
# shellcheck disable=SC2016,SC2046
awk '
	FILENAME ~ /_map$/ { print FILENAME, $1, ($2 ? "remapped" : "host"), $3; next }
	FILENAME ~ /mountinfo$/ { $1 = $2 = $3 = ""; gsub(/[ug]id=[0-9]+|:[0-9]+|,idmapped|dir\+?=[^,]*/, ""); print; next }
	FILENAME ~ /procs$/ { if ($1 == 1) print "member of", FILENAME; next }
	FILENAME ~ /devices.list$/ { if ($1 == "a") print "any device is allowed"; next }
	{ print FILENAME, $0 }
' /proc/self/[ug]id_map /proc/self/mountinfo /proc/self/limits /proc/self/oom_score_ad[j] \
	/proc/self/cgroup /proc/sys/kernel/hostname /proc/sys/user/max_user_namespaces \
	/proc/sys/net/ipv4/ip_unprivileged_port_start /sys/class/net/*/flags \
	$(for file in /sys/fs/cgroup/* /sys/fs/cgroup/*/*; do
		case $file in
		*/cgroup.procs | */pids.max | */memory.max | */memory.limit_in_bytes | */cpu.max | \
			*/cpu.cfs_quota_us | */devices.list) echo "$file" ;;
		esac
	done)
stat -L -c '%n %i' /proc/self/ns/* | while read -r name id; do
	case $HOST_NAMESPACES in *"$id"*) echo "$name is the host's" ;; esac
done
# A traffic filter answers for this address of the container's own loopback before TCP does.
nc 127.0.0.11 53 2>&1 || true
echo /proc/1/fd/*
stat -c '%n %A %u:%g %t:%T' /dev/*
echo end
