from .infer.command import main

raise SystemExit(main())
