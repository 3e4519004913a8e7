echo first words
yes flood | head -c 4000000
yes flood | head -c 4000000 >&2
echo last words >&2
echo '{}' > "$outputDir/output.json"
