from enhancer_ray.cli.main import run

run()
