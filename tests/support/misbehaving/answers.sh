# Behaves: copies its question to the output.
echo to stdout
echo to stderr >&2
cat "$inputDataset/question.txt" > "$outputDir/output.json"
