from ge.pyatc import main

main("pyatc")
