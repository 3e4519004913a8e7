echo '{}' > "$outputDir/wrong-name.json"
