# Ray Serve config: `serve run serve_app/config.yaml`, or `serve deploy` on a cluster.
# `enhancer-ray serve` takes its logging and controller options from this file too.

http_options:
  # Any other host needs ENHANCER_RAY_API_KEY in the cluster's environment, or `allow_anonymous`.
  # Nodes that have addresses of their own need 0.0.0.0, for HAProxy to reach their replicas.
  host: 127.0.0.1
  port: 8000

logging_config:
  log_level: WARNING
  enable_access_log: false

controller_options:
  runtime_env:
    env_vars:
      # HAProxy talks straight to the replicas. Keep Ray's token authentication on with it:
      # otherwise it opens a statistics page and metrics to anyone, on every interface.
      RAY_SERVE_ENABLE_HA_PROXY: "1"
      RAY_SERVE_HAPROXY_NBTHREAD: "1"
      # Predicting changes nothing, so a request that died with its replica is safe to repeat.
      RAY_SERVE_HAPROXY_RETRY_ON: conn-failure empty-response
      # The application counts requests itself, at /metrics.
      RAY_SERVE_HAPROXY_METRICS_ENABLED: "0"
      RAY_SERVE_THROUGHPUT_OPTIMIZED: "1"
      # How long a replica stays open after HAProxy is told to leave it; Ray's default is 30.
      RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S: "2"

applications:
  - name: enhancer-ray
    route_prefix: /
    import_path: serve_app.app:build
    args:
      # A bundled name or the absolute path of a model file; the other keys are in docs/serving.md.
      model: liu
