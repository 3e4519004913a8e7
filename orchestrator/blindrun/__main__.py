from blindrun.cli.main import main

main()
