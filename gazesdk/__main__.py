from gazesdk.cli import main

raise SystemExit(main())
