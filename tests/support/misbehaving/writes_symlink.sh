ln -s "$1" "$outputDir/output.json"
