from ais_bench.infer.command import main

raise SystemExit(main())
