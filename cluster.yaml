# A Ray cluster on AWS: one CPU head, and up to 16 spot nodes of 4 GPUs that start when needed.
# Fill in the three values marked CHANGE; docs/cluster.md says how. Run `ray up` from this folder.
cluster_name: enhancer-ray
auth_mode: token
max_workers: 16
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # It takes no trials, so that none can starve a job's driver.
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m6i.2xlarge
      ImageId: ami-00000000000000000 # CHANGE: Deep Learning Base GPU AMI, Ubuntu 24.04
      IamInstanceProfile: {Name: enhancer-ray} # CHANGE
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}
  gpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 48, GPU: 4}
    node_config:
      <<: *node
      InstanceType: g6.12xlarge
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/enhancer-ray: .
rsync_exclude: ["**/.git"]
rsync_filter: [.gitignore]

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update
  - sudo apt-get -o DPkg::Lock::Timeout=600 install -y python3-venv
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install -c ~/enhancer-ray/constraints.txt ~/enhancer-ray boto3
  # CHANGE the bucket.
  - >-
    grep -q ENHANCER_RAY_STORAGE ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH
    ENHANCER_RAY_STORAGE=s3://my-bucket/enhancer-ray' >> ~/.bashrc
head_setup_commands: []

# The dashboard listens on loopback only: reach it through `ray dashboard cluster.yaml`.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
