# The prediction service. Set the image, and first store the key that callers must send:
#   kubectl create secret generic enhancer-ray --from-literal=api-key="$(openssl rand -hex 32)"
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: enhancer-ray
spec:
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {enable_access_log: false}
    controller_options: # serve_app/config.yaml explains these.
      runtime_env:
        env_vars:
          RAY_SERVE_ENABLE_HA_PROXY: "1"
          RAY_SERVE_HAPROXY_RETRY_ON: conn-failure empty-response
          RAY_SERVE_HAPROXY_OBSERVE_ERROR_LIMIT: "1"
          RAY_SERVE_HAPROXY_METRICS_ENABLED: "0"
          RAY_SERVE_THROUGHPUT_OPTIMIZED: "1"
    applications:
      - name: enhancer-ray
        import_path: serve_app.app:build
        args: {model: liu}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - &container
              name: ray
              image: REGISTRY/enhancer-ray:0.1.0
              env:
                - name: ENHANCER_RAY_API_KEY
                  valueFrom:
                    secretKeyRef: {name: enhancer-ray, key: api-key}
              resources:
                limits: {cpu: "4", memory: 8Gi}
    workerGroupSpecs:
      - groupName: replicas
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers: [*container]
