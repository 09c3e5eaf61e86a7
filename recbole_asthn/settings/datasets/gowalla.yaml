# The papers keep POIs with at least 10 check-ins.
item_inter_num_interval: "[10,inf)"
