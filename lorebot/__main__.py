from lorebot.cli.main import main

main()
