from nlibias.cli.main import main

main()
