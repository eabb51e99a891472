from lorebot._cli import main

main()
