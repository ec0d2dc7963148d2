from ge.cli import main

main()
