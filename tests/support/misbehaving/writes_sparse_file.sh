truncate -s 100M "$outputDir/output.json"
exit 0
