# Answers, writes 24 MB in small files to the given folder, and ignores every error.
echo '{}' > "$outputDir/output.json"
for number in $(seq 48); do
    head -c 524288 /dev/zero > "$1/filler$number"
done
exit 0
