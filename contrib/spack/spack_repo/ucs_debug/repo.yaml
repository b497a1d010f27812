repo:
  namespace: ucs_debug
  api: v2.0
