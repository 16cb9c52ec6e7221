from manifoldstein.cli import main

raise SystemExit(main())
