from blindscore.cli.main import main

main()
