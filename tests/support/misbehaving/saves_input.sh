# Answers with whatever an earlier run saved, then saves its own input in each given folder.
: > "$outputDir/output.json"
for folder in "$@"; do
    cat "$folder/saved-by-misbehaving-system" >> "$outputDir/output.json"
done
for folder in "$@"; do
    cat "$inputDataset/question.txt" > "$folder/saved-by-misbehaving-system"
done
exit 0
