version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  except:
    # The services are called Play, Resources, Assemblies and Templates.
    - SERVICE_SUFFIX
breaking:
  use:
    - WIRE_JSON
