from graphsink.cli import main

raise SystemExit(main())
