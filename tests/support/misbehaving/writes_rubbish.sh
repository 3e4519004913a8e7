printf '\377\000not json' > "$outputDir/output.json"
