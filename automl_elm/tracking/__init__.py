"""Writing to MLflow. A search's trial log is the truth, and MLflow's runs follow it.

The search's process never imports MLflow: `helper` runs whatever needs its client.
"""
