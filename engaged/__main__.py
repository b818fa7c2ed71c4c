from engaged.cli.main import main

main()
