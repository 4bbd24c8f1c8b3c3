from warpgrade.cli import main

main()
