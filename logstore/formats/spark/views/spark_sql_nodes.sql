SELECT app_id, app_attempt, sql_id, node_id, parent_id, depth, name, description, reused FROM _spark_final_nodes
