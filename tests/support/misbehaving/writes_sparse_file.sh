truncate -s 32M "$outputDir/output.json"
exit 0
