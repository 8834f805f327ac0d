from handspan_cli.main import main

main()
