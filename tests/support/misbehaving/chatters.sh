# Never silent for long, so a timeout on silence would not end it.
for _ in $(seq 1200); do
    echo still here
    sleep 0.1
done
