# Runs a server for as long as someone holds the other end of standard input.
# The kernel closes that end however its holders die, so no server is orphaned.
#
#   supervise.sh SIGNAL MARKER COMMAND...
#
# An input line that names a signal stops the server with it, and an empty line
# announces a new user. MARKER, unless empty, is the file that lets new users join.
signal=$1 marker=$2
shift 2
exec 9<&0 </dev/null

# A new user writes a line and then looks for the marker. So the marker goes
# before the last read: whoever still finds it is sure to be noticed.
user_just_joined() {
	[ -n "$marker" ] && command -p mv "$marker" "$marker.shut" || return
	read -r line || return
	command -p mv "$marker.shut" "$marker"
}

stop_when_unused() {
	while read -r line || user_just_joined; do
		if [ -n "$line" ]; then
			signal=$line
			break
		fi
	done <&9
	exec 9<&-
	kill -s "$signal" "$server"
	command -p sleep 20
	kill -s KILL "$server"
}

"$@" 9<&- &
server=$!
# Descriptor 3 keeps the server's folder or lock, and must close with the server.
(exec 3>&-; stop_when_unused) &
exec 9<&-
wait "$server"

# End the watcher, and whatever the server left in this process group.
trap '' TERM
kill -s TERM 0
wait
