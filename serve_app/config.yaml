# Ray Serve config: `serve run serve_app/config.yaml`, or `serve deploy` on a cluster.
# `enhancer-ray serve` takes its logging and controller options from this file too.

http_options:
  # Any other host needs ENHANCER_RAY_API_KEY in the cluster's environment, or `allow_anonymous`.
  host: 127.0.0.1
  port: 8000

logging_config:
  log_level: WARNING
  enable_access_log: false

controller_options:
  runtime_env:
    env_vars:
      # "1" is several times faster. It needs host 0.0.0.0, since HAProxy looks for replicas at
      # their nodes' addresses, and Ray's token authentication, without which it opens two ports
      # to anyone. `enhancer-ray serve` turns it on by itself where it can.
      RAY_SERVE_ENABLE_HA_PROXY: "0"
      RAY_SERVE_ENABLE_DIRECT_INGRESS: "0" # HAProxy overrides this, and nothing else uses it.
      RAY_SERVE_HAPROXY_NBTHREAD: "1"
      # Predicting changes nothing, so a request that died with its replica is safe to repeat.
      RAY_SERVE_HAPROXY_RETRY_ON: conn-failure empty-response
      # A connection that idled through an update waits a second for each try at the old replica.
      RAY_SERVE_HAPROXY_OBSERVE_ERROR_LIMIT: "1"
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
