from fairviz.ui.views.item_map import show

show()
