from unanchor.cli import main

main()
