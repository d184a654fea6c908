from ledcli.cli import main

main()
