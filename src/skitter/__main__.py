from skitter._cli.main import main

main()
