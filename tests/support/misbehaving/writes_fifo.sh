mkfifo "$outputDir/output.json"
