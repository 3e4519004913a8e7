trap '' TERM INT HUP
echo asleep
sleep 120
