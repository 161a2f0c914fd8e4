# One search on a cluster of its own, which KubeRay removes afterwards. Applying it again resumes it.
# Set the image and the bucket; the service account needs access to that bucket.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: enhancer-ray-tune
spec:
  entrypoint: enhancer-ray tune paper1-grid -o s3://my-bucket/enhancer-ray/paper1-grid --address auto
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: enhancer-ray
          containers:
            - name: head
              image: &image REGISTRY/enhancer-ray:0.1.0
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: enhancer-ray
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "4"}
