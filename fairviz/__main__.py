from fairviz.cli.main import main

main()
